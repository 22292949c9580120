# An example for KubeRay. It has not been run.
# The image needs Python 3.11 or later and `pip install '.[ray]'`; the secret holds the AWS_* variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: shelfvec-train
spec:
  entrypoint: >-
    shelfvec train s3://shop/catalog --out s3://shop/model --regress price
    runner=ray device=cuda runner.wait=600
  shutdownAfterJobFinishes: true
  # A second attempt goes on from the groups that the first one finished.
  backoffLimit: 1
  rayClusterSpec:
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: your-image-with-shelfvec
              envFrom: [{ secretRef: { name: shop-storage } }]
              resources:
                limits: { cpu: "8", memory: 64Gi }
    workerGroupSpecs:
      - groupName: gpus
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: your-image-with-shelfvec
                envFrom: [{ secretRef: { name: shop-storage } }]
                resources:
                  limits: { cpu: "8", memory: 32Gi, nvidia.com/gpu: "1" }
