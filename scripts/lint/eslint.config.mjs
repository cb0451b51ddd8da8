// The patterns are relative to the top of the checkout, where ./dev lint runs.
import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { languageOptions: { globals: globals.browser } },
  { files: ['tests/**/*.js'], languageOptions: { sourceType: 'commonjs', globals: globals.node } },
];
