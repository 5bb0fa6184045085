"""The GMM-UBM supervector system: UBM, supervector, product quantiser, ACE scorer and the model file."""
