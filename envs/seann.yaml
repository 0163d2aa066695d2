# For `snakemake --sdm conda`. Snakemake itself must run on the same minor version of Python.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - pytorch=2.13.0
  - torchvision=0.28.0
  - timm=1.0.27
  - jinja2=3.1.6
  - matplotlib-base=3.11.2
  - numba=0.68.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pillow=12.3.0
  - pyarrow=25.0.0
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - safetensors=0.8.0
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - tqdm=4.70.1
  - pip=26.2.1
  - pip:
      - beautifulsoup4==4.15.0
      - captum==0.9.0
      - openpyxl==3.1.5
      - pillow-heif==1.9.0
      - skops==0.16.0
      - zennit==0.5.1
