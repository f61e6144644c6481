"""The NET language of Hugin, which SamIam, aGrUM and pgmpy also write."""
