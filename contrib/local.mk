slurmdir = $(pkgdatadir)/slurm
dist_slurm_SCRIPTS = contrib/slurm/epilog contrib/slurm/epilog-check contrib/slurm/healthcheck contrib/slurm/prolog

EXTRA_DIST += contrib/grafana contrib/prometheus
