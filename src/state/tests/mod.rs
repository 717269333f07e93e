mod limits;
mod occupation;
mod outcomes;
mod presence;
mod races;
mod scene;
mod simulation;
mod waits;
