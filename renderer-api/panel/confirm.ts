import { button, h, newId } from './dom.js';
import type { Text } from './text/index.js';
import type { Confirmation } from './view.js';

/** Shows a modal dialog in `parent`. Escape cancels, and the focus returns to where it was. */
export function confirmIn(parent: Element, text: Text, { title, body, action }: Confirmation) {
  const [titleId, bodyId] = [newId(), newId()];
  const dialog: HTMLDialogElement = h(
    'dialog',
    { role: 'alertdialog', part: 'dialog', 'aria-labelledby': titleId, 'aria-describedby': bodyId },
    h('h2', { id: titleId }, title),
    h('div', { id: bodyId, class: 'stack' }, ...body),
    h(
      'div',
      { class: 'actions' },
      button(text.cancel, () => dialog.close(), { autofocus: true }),
      button(action, () => dialog.close('yes'), { class: 'primary' }),
    ),
  );
  parent.append(dialog);
  dialog.showModal();
  return new Promise<boolean>((resolve) => {
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(dialog.returnValue === 'yes');
    });
  });
}
