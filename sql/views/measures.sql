-- One row per sample and measure. Where there is no value, `reason` says why it was not measured.
SELECT batch, sample_id, artifact_id, system, task, item, cut, seed, checkpoint_id, license_tier,
       unnest(latest_generations.measures, recursive := true)
FROM latest_generations
