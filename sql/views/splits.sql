-- The latest version of each split.
SELECT * FROM split_history
SEMI JOIN (SELECT name, max(version) AS version FROM split_log GROUP BY name) USING (name, version)
