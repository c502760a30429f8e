# Example Prometheus rules for the totals of a fleet that runs "memtype export".
#
# - A file outlives its exporter, so every total counts only those that are fresh.
# - Several exporters on a host all report the machine's own figures, so those count once a host.
# - Unlike measurements must not be added up, so access, weight and event stay in the grouping. So
#   does scope, since a cgroup's samples are among its machine's.
groups:
  - name: memtype
    rules:
      # Raise the 15 minutes if --interval is longer than 5.
      - record: instance:memtype_fresh
        expr: group by (instance, scope, target) (time() - memtype_window_end_timestamp_seconds < 15 * 60)

      - record: fleet:memtype_hosts:count
        expr: count(group by (instance) (instance:memtype_fresh))

      - record: fleet:memtype_installed_bytes:sum
        expr: |
          sum by (type) (max by (instance, type) (
            memtype_installed_bytes and on (instance, scope, target) instance:memtype_fresh))

      - record: fleet:memtype_free_bytes:sum
        expr: |
          sum by (type) (max by (instance, type) (
            memtype_free_bytes and on (instance, scope, target) instance:memtype_fresh))

      - record: fleet:memtype_used_bytes:sum
        expr: |
          sum by (type, use) (max by (instance, type, use) (
            memtype_used_bytes and on (instance, scope, target) instance:memtype_fresh))

      - record: fleet:memtype_kernel_bytes:sum
        expr: |
          sum by (type, use) (max by (instance, type, use) (
            memtype_kernel_bytes and on (instance, scope, target) instance:memtype_fresh))

      - record: fleet:memtype_resident_bytes:sum
        expr: |
          sum by (scope, type) (
            memtype_resident_bytes and on (instance, scope, target) instance:memtype_fresh)

      - record: fleet:memtype_events_per_second:sum
        expr: |
          sum by (scope, access, weight, event, type) (
            memtype_events_per_second and on (instance, scope, target) instance:memtype_fresh)

      - record: fleet:memtype_busy_cpus:sum
        expr: |
          sum by (scope, access, weight, event, type) (
            memtype_busy_cpus and on (instance, scope, target) instance:memtype_fresh)

      # From the rates, so that a busy host counts for more than an idle one.
      - record: fleet:memtype_share:ratio
        expr: |
          (fleet:memtype_events_per_second:sum or fleet:memtype_busy_cpus:sum)
            / ignoring (type) group_left ()
          (sum without (type) (fleet:memtype_events_per_second:sum or fleet:memtype_busy_cpus:sum) > 0)

      # Exporters whose samples cannot tell the size are not in this sum. The next rule counts them.
      - record: fleet:memtype_hot_set_bytes:sum
        expr: |
          sum by (scope, access, weight, event, capture, type) (
            memtype_hot_set_bytes and on (instance, scope, target) instance:memtype_fresh)

      - record: fleet:memtype_hot_set_unknown:count
        expr: |
          sum by (scope, access, weight, event, capture) (
            1 - memtype_hot_set_known and on (instance, scope, target) instance:memtype_fresh)

      - record: instance:memtype_hot_set_bytes:sum
        expr: |
          sum by (instance, scope, target, access, weight, event, capture) (
            memtype_hot_set_bytes and on (instance, scope, target) instance:memtype_fresh)

      # A hot set is only a lower bound. Buy by the next group.
      - record: fleet:memtype_hot_set_bytes:sum_of_peaks_1d
        expr: |
          sum by (scope, access, weight, event, capture) (
            max_over_time(instance:memtype_hot_set_bytes:sum[1d]))

      # The rest of the rules need "memtype export --plan".
      - record: instance:memtype_service_needed_bytes:window
        expr: |
          max by (instance, scope, target, cgroup) (
            memtype_service_dram_needed_bytes and on (instance, scope, target) instance:memtype_fresh)

      - record: instance:memtype_service_needed_bytes:running
        expr: |
          instance:memtype_service_needed_bytes:window
            and on (instance, scope, target, cgroup) memtype_service_idle == 0

      - record: instance:memtype_dram_needed_bytes:window
        expr: |
          max by (instance, scope, target) (
            memtype_dram_needed_bytes and on (instance, scope, target) instance:memtype_fresh)

      # The services together, in one window. One that idles then counts with no more than it has
      # ever needed while it ran. The exporter's own total is less where services share memory.
      - record: instance:memtype_dram_needed_bytes:sum
        expr: |
          sum by (instance, scope, target) (
            instance:memtype_service_needed_bytes:running
              or last_over_time(instance:memtype_service_needed_bytes:max_14d[1d])
                < instance:memtype_service_needed_bytes:window
              or instance:memtype_service_needed_bytes:window
          ) < instance:memtype_dram_needed_bytes:window
            or instance:memtype_dram_needed_bytes:window

      # What is in use during a window that could not be sized.
      - record: instance:memtype_unsized_bytes:sum
        expr: |
          (
            sum by (instance, scope, target) (memtype_used_bytes{scope="machine", use!~"kernel|other"})
              or sum by (instance, scope, target) (memtype_resident_bytes)
          )
            and on (instance, scope, target) memtype_dram_needed_known == 0
            and on (instance, scope, target) instance:memtype_fresh

      - alert: MemtypeStale
        expr: memtype_window_end_timestamp_seconds unless on (instance, scope, target) instance:memtype_fresh
        labels:
          severity: warning
        annotations:
          summary: "memtype export has stopped on {{ $labels.instance }}, which the totals now leave out."

      - alert: MemtypeLosingSamples
        expr: min_over_time(memtype_lost_records[30m]) > 0 and on (instance, scope, target) instance:memtype_fresh
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "Every window on {{ $labels.instance }} loses samples. Lower -F, or raise -c."

      - alert: MemtypeNotSizing
        expr: memtype_dram_needed_known == 0 and on (instance, scope, target) instance:memtype_fresh
        for: 6h
        labels:
          severity: info
        annotations:
          summary: "No window on {{ $labels.instance }} has been sized for 6 hours. The exporter's log says why."

  # The need for DRAM over 14 days. These read much data, and so run seldom. A result lasts 5 minutes.
  - name: memtype-need
    interval: 4m
    rules:
      # A service that never ran needs all that it holds.
      - record: instance:memtype_service_needed_bytes:max_14d
        expr: |
          max_over_time(instance:memtype_service_needed_bytes:running[14d])
            or max_over_time(instance:memtype_service_needed_bytes:window[14d])

      - record: fleet:memtype_service_needed_bytes:sum_of_peaks_14d
        expr: sum by (cgroup) (max by (instance, cgroup) (instance:memtype_service_needed_bytes:max_14d))

      # A host needs the peak of the sum. One that was never sized needs all that it has used.
      - record: instance:memtype_dram_needed_bytes:max_14d
        expr: |
          max_over_time(instance:memtype_dram_needed_bytes:sum[14d])
            or max_over_time(instance:memtype_unsized_bytes:sum[14d])

      # Hosts cannot lend each other memory, so a fleet needs the sum of their peaks.
      - record: fleet:memtype_dram_needed_bytes:sum_of_peaks_14d
        expr: sum by (scope) (instance:memtype_dram_needed_bytes:max_14d)

      - record: instance:memtype_sized_hours:count_14d
        expr: |
          count_over_time(max_over_time(instance:memtype_dram_needed_bytes:sum[1h])[14d:1h])
            or 0 * instance:memtype_dram_needed_bytes:max_14d

      - record: fleet:memtype_unsized:count_14d
        expr: |
          count by (scope) (
            instance:memtype_dram_needed_bytes:max_14d
              unless max_over_time(instance:memtype_dram_needed_bytes:sum[14d]))
            or 0 * fleet:memtype_dram_needed_bytes:sum_of_peaks_14d
