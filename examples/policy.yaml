target_class: 1
max_baseline_change: 3
max_row_change: 2
features:
  Income: {monotone: decreasing, missing: {min: 1}}
  Amount: {monotone: increasing}
  Records: {odds_ratio: {min: 2, max: 10}}
