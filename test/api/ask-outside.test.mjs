import { testOutside } from './support/outside-table.mjs';

testOutside('bubblewrap');
