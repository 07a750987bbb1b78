# Change a value here, or with --config KEY=VALUE. README.md in this directory documents each key.

scale: full # or quick

fmri_source: mtlnet # or simulated, or files
fmri_path: null # with files: a directory with one file per day, or one table with a day column
fmri_columns: null # for files that do not name the regions, their order: [PRC, PHC, ERC, Sub, CA1, CA3/DG]

motion_source: uiprmd # or h36m, which needs an account or h36m_path
h36m_path: null # with h36m: a local copy, which replaces the download
motion_epochs: null # null uses early stopping; the paper trains for 7000

seeds: null # the number of seeds; null uses the scale's
first_seed: 0

scores: fits # or reference: build figures and verdicts from the reference run's tables, without fitting

device: auto # or cpu, or cuda
results: results # the directory of all outputs

# Your own data: docs/tutorial.md. For example, with the target results/own/cells/report.html:
#   own:
#     cells: { file: cells.csv, env: batch, latents: 4 }
own:
  sachs_tutorial: # the target `tutorial`; the rule prepare_sachs writes both files
    file: resources/downloads/sachs/sachs_cells.csv
    env: condition
    latents: 4
    control: cd3_cd28
    repeats: 2
    counts: [3, 5]
    known_graph: resources/downloads/sachs/sachs_edges.csv

# Methods that are not built in, which a grid can then list. Yours are added to these, for example:
#   external_methods:
#     fastica: my_module:fit_fastica
external_methods:
  pca_ica: causalshift.baselines.pca_ica:fit_pca_ica
  contrastive_crl:
    function: causalshift.baselines.contrastive_crl:fit_contrastive_crl
    keywords: [targets, effort]

h36m_server: https://vision.imar.ro/human3.6m
h36m_md5: # of each subject's archive, from checksums.txt of anibali/h36m-fetch
  S1: d4ae2827d0227dea8c88e6a082763d0a
  S5: 7a0bd0f458612decc9de0a04e0b589cc
  S6: 0970a30cbc947c3c0454c834db9b84e0
  S7: abeea2a40650517cefb7cd911caa6472
  S8: 5695796fe478579ffe9b9ff09203dd27
  S9: fce28bb66bf9908016e2d9738e5cb2db
  S11: 729e93d4e50c806f4a55fd1b87e2ff52

scales:
  full:
    seeds: 5
    effort: 1.0
  quick:
    seeds: 2
    effort: 0.03
    rows: 150
    sizes: 1
