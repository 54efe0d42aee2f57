SELECT name, max(version) AS version FROM split_log GROUP BY name ORDER BY name
