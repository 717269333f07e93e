mod bisection;
mod simulation;
