# One line a node. Prometheus reads this file again when it changes. From Slurm:
#   sinfo -h -N -o '- targets: ["%N:9747"]' | sort -u > targets.yml
- targets: ["127.0.0.1:9747"]
