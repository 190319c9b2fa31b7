apiVersion: 1
providers:
  - name: stanchion
    folder: Stanchion
    type: file
    options:
      path: /etc/grafana/stanchion # mount dashboards/grafana here
