'use strict';
// The native part of the package, which is in addon/. It is loaded on first use.

/** @type {{addon?: any, error?: Error} | undefined} */
let loaded;

/** Undefined where it cannot load: with another C library, or under `--no-addons`. */
function loadAddon() {
  try {
    loaded ??= { addon: require(`${__dirname}/brood.node`) };
  } catch (error) {
    loaded = { error: /** @type {Error} */ (error) };
  }
  return loaded.addon;
}

/** @param {string} feature What cannot do without it. */
function requireAddon(feature) {
  const addon = loadAddon();
  if (addon) return addon;
  const [cause] = String(loaded?.error?.message).split('\n');
  throw Object.assign(new Error(`brood: ${feature} needs the addon, which cannot be loaded: ${cause}`), {
    code: 'ERR_BROOD_NO_ADDON',
  });
}

module.exports = { loadAddon, requireAddon };
