extends: towers/_patches_alone
traits:
  hidden: text.hidden
defaults: {patch_size: 30}
