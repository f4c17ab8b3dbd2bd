# Scrapes a fleet of nodemark daemons. Run it as it is, or copy its two lists into your own configuration.

rule_files:
  - nodemark.rules.yml
  - nodemark.alerts.yml

scrape_configs:
  - job_name: nodemark
    # Figures change only when a benchmark runs. Prometheus forgets a sample after five minutes, so this
    # is the longest interval that survives one lost scrape.
    scrape_interval: 2m
    file_sd_configs:
      - files: [targets.yml]
