global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules/recording.yaml, rules/alerts.yaml]
scrape_configs:
  - job_name: stanchion
    static_configs:
      - targets: ["gateway:8081"]
