SELECT repair, count(*) AS n FROM repairs GROUP BY repair ORDER BY n DESC, repair
