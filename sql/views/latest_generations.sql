-- The stored columns of each batch folder's latest run.
FROM generation_log QUALIFY recorded_at = max(recorded_at) OVER (PARTITION BY batch)
