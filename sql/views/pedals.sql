-- Raw messages: controller 64 is sustain, 66 sostenuto and 67 soft.
SELECT piece_id,
       unnest(pedal_time_us) / 1e6 AS time_s,
       unnest(pedal_controller)::INTEGER AS controller,
       unnest(pedal_value)::INTEGER AS value,
       unnest(pedal_channel)::INTEGER AS channel
FROM readable_contents
