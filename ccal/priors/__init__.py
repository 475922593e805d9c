"""The priors that a run applies: on the masses, and over the EoS set."""
