-- The license policy. A license that is not listed is never open.
WITH creative_commons AS (
    SELECT 'CC-' || terms || '-' || edition AS license, terms
    FROM unnest(['BY', 'BY-SA', 'BY-ND', 'BY-NC', 'BY-NC-SA', 'BY-NC-ND']) AS t(terms),
         unnest(['1.0', '2.0', '2.5', '3.0', '4.0']) AS e(edition)
)
SELECT license,
       terms NOT LIKE '%NC%' AS allows_commercial_use,
       terms NOT LIKE '%ND%' AS allows_derivatives,
       true AS needs_attribution,
       terms LIKE '%SA%' AS is_share_alike
FROM creative_commons
UNION ALL
SELECT unnest(['CC0-1.0', 'CC-PDM-1.0', 'CC-PDDC', 'PDDL-1.0', 'Unlicense', '0BSD', 'MIT-0',
               'CDLA-Permissive-2.0']), true, true, false, false
UNION ALL
SELECT unnest(['MIT', 'Apache-2.0', 'BSD-2-Clause', 'BSD-3-Clause', 'ISC', 'ODC-By-1.0',
               'CDLA-Permissive-1.0']), true, true, true, false
UNION ALL
SELECT unnest(['ODbL-1.0', 'CDLA-Sharing-1.0', 'LAL-1.3', 'GPL-2.0-only', 'GPL-2.0-or-later',
               'GPL-3.0-only', 'GPL-3.0-or-later']), true, true, true, true
