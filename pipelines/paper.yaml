# "Cosmic Calipers" (LIGO-P2400544): ccal study pipelines/paper.yaml --to stores/paper
name: paper
eos: lvc-gw170817  # downloaded once; offline, give a copy with --eos FILE
simulate:
  networks: [O5, A#, ECC]
  eos: [APR4, SLy, DD2]
  events: 100
  threshold: 10
  sampler: fast  # the paper's is dynesty, which takes hours for each event
mass_priors: [uniform, double-gaussian]
analyses:  # the figures are of the first
  paper: {method: paper}
  default: {method: default}
  flat-radius: {method: default, eos_prior: flat-radius}
seed: 0
