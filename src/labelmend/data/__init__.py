"""Reading datasets and decoding images."""
