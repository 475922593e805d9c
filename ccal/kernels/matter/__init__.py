"""From matter to stars: the solver, and the families of EoS that feed it."""
