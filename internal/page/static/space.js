export const fullestStorage = () => null;
export const storageSections = () => null;
export const spaceSection = () => null;
