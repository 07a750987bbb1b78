# From the root of the checkout: micromamba create --file environment.yml
# For the exact versions that the tests run on, use `make install`.
name: causalshift
channels:
  - conda-forge
dependencies:
  - python >=3.14
  - cdflib >=1.3.11
  - filelock >=4.2
  - h5py >=3.16
  - immutables # for Snakemake; pip would need a compiler
  - jinja2 >=3.1
  - matplotlib-base >=3.11
  - networkx >=3.7
  - numpy >=2.5
  - pandas >=3
  - pillow >=12.3
  - psutil >=7.2
  - pyarrow >=24
  - pyyaml >=6
  - requests >=2.34
  - safetensors >=0.7
  - scikit-learn >=1.9
  - scipy >=1.18
  - statsmodels
  - tqdm >=4.70
  - pip
  - pip:
      - anndata>=0.14
      - causal-learn>=0.1.4
      - causalchamber>=0.2.8
      - python-calamine>=0.12
      - snakemake[reports]>=9.27,<10
      - torch>=2.11,<2.17
      - --editable .
