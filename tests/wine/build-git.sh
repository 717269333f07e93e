#!/usr/bin/env bash
# Builds git.exe from Debian's source of git, into the given folder: no package that the tests use has Git for Windows.
set -euo pipefail
mkdir -p "$1/source" "$1/bin"
cd "$1/source"
apt-get source --download-only -qq git || {
  echo "Turn on deb-src in apt's sources, or name a folder that holds git.exe in WINDOWS_GIT." >&2
  exit 1
}
tar -xf git_*.orig.tar.* --strip-components=1
# Linux minds the case of a header's name.
sed -i -E 's/<(NTSecAPI|Psapi|tlHelp32)\.h>/\L&/' wrapper.c compat/win32/*.c
tools=x86_64-w64-mingw32
make --silent git.exe uname_S=MINGW MSYSTEM=MINGW64 CC=$tools-gcc AR=$tools-ar RC="$tools-windres -O coff" \
  CFLAGS=-w LDFLAGS='-static -fstack-protector' NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_OPENSSL=1 NO_RUST=1 \
  USE_LIBPCRE= NEEDS_LIBICONV= HAVE_LIBCHARSET_H= USE_NED_ALLOCATOR=
cp git.exe ../bin/
