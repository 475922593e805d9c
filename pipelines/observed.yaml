# The two observed binary neutron stars:
#   ccal study pipelines/observed.yaml --data FOLDER --to stores/observed
# FOLDER holds the files below. Each entry takes the options of `ccal ingest`.
name: observed
eos: spectral:5000  # not the LVC set, which GW170817 has already shaped
posteriors:
  - file: low_spin_PhenomPNRT_posterior_samples.dat.gz  # LIGO-P1800061
    name: GW170817
    tidal_prior: components
    pe_mass_prior: components
  - file: gw190425_phenompnrt-ls_posterior.npz  # LIGO-P2000026, as the jester project saves it
    name: GW190425
    tidal_prior: components
    pe_mass_prior: components
mass_priors: [pe, double-gaussian]
analyses:
  default: {method: default}
  paper: {method: paper}
