-- One row per job of each batch folder, as it was last run. The tier is that of the day it was made.
SELECT * EXCLUDE (version, measures, error), CASE WHEN error IS NULL THEN 'done' ELSE 'failed' END AS status, error
FROM latest_generations
