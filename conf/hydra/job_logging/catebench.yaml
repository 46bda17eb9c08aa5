# Each job has a log file. The terminal gets only the warnings of other packages.
version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "[%(asctime)s][%(name)s][%(levelname)s] %(message)s"
handlers:
  console:
    class: logging.StreamHandler
    formatter: plain
    level: WARNING
  file:
    class: logging.FileHandler
    formatter: plain
    encoding: utf-8
    filename: ${hydra.runtime.output_dir}/${hydra.job.name}.log
root:
  level: INFO
  handlers: [console, file]
loggers:
  fontTools:
    level: WARNING
