/** Makes the two elements known to React's TSX and Vue's templates. Neither need be installed. */
import type { SandboxBridge } from './channels.js';

/** What both elements take, beside the attributes of every HTML element. */
export interface SandboxElementProps {
  theme?: 'light' | 'dark' | undefined;
  /** React 18 cannot set a property of a custom element. There, set it through a `ref`. */
  bridge?: SandboxBridge | undefined;
}

type Tag = 'qiming-sandbox-settings' | 'qiming-sandbox-prompts';

/** Those of a `div`, or nothing where React's types are absent. */
type ReactAttributes = React.JSX.IntrinsicElements['div' & keyof React.JSX.IntrinsicElements];

type ReactProps<Name extends Tag, Instance = HTMLElementTagNameMap[Name] | null> = Omit<
  ReactAttributes,
  'ref'
> &
  SandboxElementProps & {
    /** React 18 does not turn `className` into this on a custom element. */
    class?: string | undefined;
    ref?: { readonly current: Instance } | ((element: Instance) => void) | null | undefined;
  };

declare global {
  // This merges with React's own namespace. Augmenting the module would be an error in a project
  // that has React and not its types.
  namespace React.JSX {
    interface IntrinsicElements {
      'qiming-sandbox-settings': ReactProps<'qiming-sandbox-settings'>;
      'qiming-sandbox-prompts': ReactProps<'qiming-sandbox-prompts'>;
    }
  }
}

// biome-ignore lint/suspicious/noTsIgnore: Vue is absent here and present in some apps
/** @ts-ignore Only a comment of this form is kept in the declarations. */
type VueAttributes = import('vue').HTMLAttributes & import('vue').VNodeProps;

type VueElement<Name extends Tag> = new () => HTMLElementTagNameMap[Name] & {
  $props: VueAttributes & SandboxElementProps;
};

// @ts-expect-error A declaration file may augment a module that is absent, but a source may not.
declare module 'vue' {
  interface GlobalComponents {
    'qiming-sandbox-settings': VueElement<'qiming-sandbox-settings'>;
    'qiming-sandbox-prompts': VueElement<'qiming-sandbox-prompts'>;
  }
}
