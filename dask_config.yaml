# Read by ccal from the working folder, or from --config FILE. The values here are the defaults.
ccal:
  workers: null # worker processes; null chooses from the machine's cores and the job's size
  threads-per-worker: 1
  memory-limit: auto # per worker, such as 4GB
  events-per-wave: null # of `ccal run`; null gives each worker thread at least 16 tasks
  dashboard-address: 127.0.0.1:8787 # if the port is taken, a free one is used

distributed:
  scheduler:
    worker-saturation: 1.1 # read input no faster than workers use it
  worker:
    memory:
      spill: 0.7
      pause: 0.8
      terminate: 0.95
