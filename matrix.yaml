# Each environment is resolved as of four days after its newest pin. See docs/reference.md.
environments:
  tf-1.14: tensorflow==1.14.0
  tf-1.15: tensorflow==1.15.0
  tf-2.0: tensorflow==2.0.0
  tf-2.0.4: tensorflow==2.0.4
  tf-2.1: tensorflow==2.1.0
  tf-2.2: tensorflow==2.2.0
  tf-2.2.1: tensorflow==2.2.1
  tf-2.3: tensorflow==2.3.0
  tf-2.4: tensorflow==2.4.0
  tf-2.8: tensorflow==2.8.0
  keras-2.15: keras==2.15.0 tensorflow==2.15.0
  keras-3.0.0: keras==3.0.0 tensorflow==2.15.0
  keras-3.0.1: keras==3.0.1 tensorflow==2.15.0
  keras-3.0.2: keras==3.0.2 tensorflow==2.15.0
  keras-3.0.3: keras==3.0.3 tensorflow==2.15.0
  keras-3.0: keras==3.0.4 tensorflow==2.15.0
  keras-3.3: keras==3.3.3 tensorflow==2.17.0
  keras-3.4: keras==3.4.1 tensorflow==2.17.0
  keras-3.6: keras==3.6.0 tensorflow==2.17.0
  keras-3.7: keras==3.7.0 tensorflow==2.17.0
  keras-3.10: keras==3.10.0 tensorflow==2.17.0
  keras-3.15: {packages: keras==3.15.1, backends: [tensorflow, jax, torch, numpy]}
  latest: {packages: keras==latest, backends: [tensorflow, jax]}
  nightly: keras==nightly tensorflow==nightly

profiles:
  default:
    environments: [tf-2.0, tf-2.1, tf-2.3, keras-2.15, keras-3.0, keras-3.6, keras-3.7, latest]
    exclude:
      - {repros: [rnn_*, retracing_*], environments: keras-*}
  quick:
    environments: [tf-2.0, latest]
    variants: [default, keras_ops]
  full:
    environments: [tf-*, keras-*, latest]
    exclude:
      - {repros: [rnn_*, retracing_*], environments: ["keras-3.[0-47]*"]}
  gpu:
    environments: [keras-2.15, keras-3.0, keras-3.6, keras-3.7, latest, nightly]
    devices: [gpu]
