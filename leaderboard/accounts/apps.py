from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "leaderboard.accounts"
    verbose_name = "Users and tokens"  # allauth's section of the admin pages is "Accounts".
