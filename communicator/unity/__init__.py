"""Games built on Unity's com.unity.ml-agents package, 2.x to 4.x."""
