"""Recipes, and what runs, resumes and reports them."""
