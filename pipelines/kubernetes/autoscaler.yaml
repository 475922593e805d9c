# Apply after job.yaml, to let that job's workers follow its load.
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: ccal
spec:
  cluster: ccal
  minimum: 2
  maximum: 16
