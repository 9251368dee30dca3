"""How results change with the relevance threshold."""
