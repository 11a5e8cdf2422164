# Two long flows and a short one into the same host, over RC.
scenario: traffic
params:
  transport: rc
  flows: flows.csv
