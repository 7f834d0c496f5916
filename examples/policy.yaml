target_class: 1
max_baseline_change: 3
features:
  Income: {monotone: decreasing, tolerance: 0.05, max_row_share: 0.1}
  Amount: {monotone: increasing}
  Records: {odds_ratio: {min: 2, max: 10}}
