# For "promtool test rules": 16 days of three hosts, with a value for each hour.
#
# On a, web needs 80 on day 1, which is too long ago, and 50 on day 5. batch needs 40 on day 9, and
# from day 12 on it idles, holding 100. cron always idles, holding 5. Otherwise each needs 10.
# b was sized, at 30, only until day 8. c was never sized, and uses 70 beside its kernel.
rule_files: [rules.yml]
evaluation_interval: 1h
group_eval_order: [memtype, memtype-need]
tests:
  - interval: 1h
    input_series:
      - {series: 'memtype_window_end_timestamp_seconds{instance="a",scope="machine"}', values: 0+3600x384}
      - {series: 'memtype_window_end_timestamp_seconds{instance="b",scope="machine"}', values: 0+3600x384}
      - {series: 'memtype_window_end_timestamp_seconds{instance="c",scope="machine"}', values: 0+3600x384}

      - series: memtype_service_dram_needed_bytes{instance="a",scope="machine",cgroup="/web"}
        values: 80x23 10x71 50x23 10x264
      - series: memtype_service_dram_needed_bytes{instance="a",scope="machine",cgroup="/batch"}
        values: 10x191 40x23 10x47 100x120
      - series: memtype_service_dram_needed_bytes{instance="a",scope="machine",cgroup="/cron"}
        values: 5x384
      - {series: 'memtype_service_idle{instance="a",scope="machine",cgroup="/web"}', values: 0x384}
      - {series: 'memtype_service_idle{instance="a",scope="machine",cgroup="/batch"}', values: 0x263 1x120}
      - {series: 'memtype_service_idle{instance="a",scope="machine",cgroup="/cron"}', values: 1x384}
      # Its services share 2 on day 5, when the measured factor also differs.
      - series: memtype_dram_needed_bytes{instance="a",scope="machine",factor="2.1"}
        values: 95x23 25x71 _x24 25x71 55x23 25x47 115x120
      - {series: 'memtype_dram_needed_bytes{instance="a",scope="machine",factor="2.2"}', values: _x96 63x23}
      - {series: 'memtype_dram_needed_known{instance="a",scope="machine"}', values: 1x384}

      - {series: 'memtype_service_dram_needed_bytes{instance="b",scope="machine",cgroup="/web"}', values: 30x191}
      - {series: 'memtype_service_idle{instance="b",scope="machine",cgroup="/web"}', values: 0x191}
      - {series: 'memtype_dram_needed_bytes{instance="b",scope="machine"}', values: 30x191}
      - {series: 'memtype_dram_needed_known{instance="b",scope="machine"}', values: 1x191 0x192}
      - {series: 'memtype_used_bytes{instance="b",scope="machine",use="anonymous"}', values: 200x384}

      - {series: 'memtype_dram_needed_known{instance="c",scope="machine"}', values: 0x384}
      - {series: 'memtype_used_bytes{instance="c",scope="machine",use="anonymous"}', values: 60x384}
      - {series: 'memtype_used_bytes{instance="c",scope="machine",use="page_cache"}', values: 10x384}
      - {series: 'memtype_used_bytes{instance="c",scope="machine",use="kernel"}', values: 9x384}

    promql_expr_test:
      - expr: sum by (instance) (instance:memtype_dram_needed_bytes:max_14d)
        eval_time: 16d
        exp_samples:
          - {labels: '{instance="a"}', value: 63}
          - {labels: '{instance="b"}', value: 30}
          - {labels: '{instance="c"}', value: 70}
      - expr: sum(instance:memtype_dram_needed_bytes:sum{instance="a"})
        eval_time: 16d
        exp_samples: [{value: 55}]
      - expr: sum(fleet:memtype_dram_needed_bytes:sum_of_peaks_14d{scope="machine"})
        eval_time: 16d
        exp_samples: [{value: 163}]
      - expr: sum(fleet:memtype_dram_needed_bytes:sum_of_peaks_14d{scope="machine"})
        eval_time: 14d
        exp_samples: [{value: 195}]
      - expr: sum by (cgroup) (fleet:memtype_service_needed_bytes:sum_of_peaks_14d)
        eval_time: 16d
        exp_samples:
          - {labels: '{cgroup="/web"}', value: 80}
          - {labels: '{cgroup="/batch"}', value: 40}
          - {labels: '{cgroup="/cron"}', value: 5}
      - expr: sum(fleet:memtype_unsized:count_14d)
        eval_time: 16d
        exp_samples: [{value: 1}]
      - expr: sum by (instance) (round(instance:memtype_sized_hours:count_14d / 24))
        eval_time: 16d
        exp_samples:
          - {labels: '{instance="a"}', value: 14}
          - {labels: '{instance="b"}', value: 6}
          - {labels: '{instance="c"}', value: 0}
      - expr: count by (instance) (ALERTS{alertname="MemtypeNotSizing",alertstate="firing"})
        eval_time: 16d
        exp_samples:
          - {labels: '{instance="b"}', value: 1}
          - {labels: '{instance="c"}', value: 1}
