// Preloaded into a program, this holds each of its syncs for as long as the file $HOLD_SYNCS exists.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
  const char *hold = getenv("HOLD_SYNCS");
  int note = hold ? open(hold, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (note >= 0) {
    // The test learns from this that a sync is waiting.
    dprintf(note, "held\n");
    close(note);
    while (access(hold, F_OK) == 0) usleep(5000);
  }
  return syscall(SYS_fsync, file);
}
