# One `ccal run` on its own Dask cluster. Set the image and the three stores, then:
#   kubectl create secret generic ccal-storage --from-env-file storage.env
#   kubectl apply --filename pipelines/kubernetes/job.yaml
# storage.env holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, off AWS, AWS_ENDPOINT_URL.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: ccal
spec:
  job:
    spec:
      restartPolicy: OnFailure # a restarted run resumes
      containers:
        - name: job
          image: &image cosmic-calipers:latest
          args:
            - ccal
            - run
            - s3://ccal/events.zarr
            - --eos=s3://ccal/eos.zarr
            - --to=s3://ccal/results.zarr
          env:
            - name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT # it may start before the scheduler
              value: 600s
          envFrom: &storage
            - secretRef:
                name: ccal-storage
          resources:
            requests: {cpu: 500m, memory: 1Gi}
  cluster:
    spec:
      worker:
        replicas: 2
        spec:
          containers:
            - name: worker
              image: *image
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1"]
              envFrom: *storage
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 4Gi}
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler]
              envFrom: *storage
              ports:
                - {name: tcp-comm, containerPort: 8786}
                - {name: http-dashboard, containerPort: 8787}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
              resources:
                requests: {cpu: "1", memory: 1Gi}
        service:
          type: ClusterIP # a scheduler runs any code that reaches it, so keep it inside the cluster
          selector:
            dask.org/cluster-name: ccal
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
