mod limits;
mod races;
mod scene;
mod simulation;
