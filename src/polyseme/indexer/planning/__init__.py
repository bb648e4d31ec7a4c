"""Deciding which usages are new. Each step marks some of those that still are."""
