"""The one access policy, for pages and the API alike: what an actor may do, and what a viewer may see.

It stands below the apps that ask it, so it uses their models only through the objects that it is given.
"""
