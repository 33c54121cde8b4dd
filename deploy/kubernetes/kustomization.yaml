apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, scaling.yaml]
images:
  # Set newName to where you have pushed the image.
  - { name: relground, newName: relground, newTag: "0.1.0" }
