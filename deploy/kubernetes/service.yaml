apiVersion: v1
kind: Service
metadata:
  name: relground
spec:
  selector: { app: relground }
  ports:
    - { name: http, port: 3000, targetPort: http }
