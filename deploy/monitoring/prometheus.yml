global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: relground
    static_configs:
      - targets: ["replica-1:3000", "replica-2:3000"]
